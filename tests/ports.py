import socket


def free_port():
    with socket.socket() as perturbations:
        perturbations.bind(("127.0.0.1", 0))
        return perturbations.getsockname()[1]
