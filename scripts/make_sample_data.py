"""Write the files in sample_data/. Usage: python scripts/make_sample_data.py PATH/TO/plotnine/data/mpg.csv"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent.parent / "sample_data"

RED_FLAGS = [
    "I get chest pain when I climb the stairs.",
    "I am breathless even when sitting still.",
    "I coughed up some blood this morning.",
    "My left calf is swollen, hot and painful.",
    "I fainted in the kitchen and hit my head.",
    "I have a high fever and a stiff neck.",
    "My stools have turned black and I feel dizzy.",
    "I woke with chest pain and felt breathless.",
]
COMPLAINTS = [
    "I have a dry cough that keeps me awake.",
    "There is an itchy rash on both arms.",
    "My knee aches after a walk.",
    "I have a sore throat and a blocked nose.",
    "The new tablets make me feel a little sick.",
    "My lower back is stiff in the mornings.",
    "I get heartburn after meals.",
    "My ear feels blocked.",
    "I am more tired than usual.",
    "I have a mild headache most afternoons.",
]
WORSE = ["It is getting worse.", "It is worse than yesterday.", "Each day is worse than the last."]
STEADY = ["It has not changed.", "It may be easing a little.", "It is much the same as before."]
REQUESTS = ["Could someone call me today?", "Can I have an appointment?", "Should I change my medicine?"]
REMARKS = ["I just wanted it in my notes.", "No need to reply.", "I thought you should know."]

MODEL_SPELLINGS = {
    "Toyota Toyota": "Toyota",
    "Gti": "GTI",
    "4runner": "4Runner",
    "4Wd": "4WD",
    "2Wd": "2WD",
    "Awd": "AWD",
}
CLASSES = {"2seater": "two-seater", "suv": "SUV"}
DRIVES = {"f": "front-wheel", "r": "rear-wheel", "4": "four-wheel"}


def synthetic_messages(count: int = 100) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    rows = []
    for number in range(1, count + 1):
        red_flag, worse, actionable = rng.random(3) < (0.3, 0.45, 0.55)
        pieces = (
            RED_FLAGS if red_flag else COMPLAINTS,
            WORSE if worse else STEADY,
            REQUESTS if actionable else REMARKS,
        )
        rows.append(
            {
                "Message": f"Synthetic message {number}",
                "Text": " ".join(rng.choice(choices) for choices in pieces),
                "Red flag": "yes" if red_flag else "no",
                "Getting worse": "yes" if worse else "no",
                "Actionable": "yes" if actionable else "no",
                "Age": rng.integers(18, 92),
                "Waiting": rng.integers(1, 49),
            }
        )
    return pd.DataFrame(rows)


def cars(mpg: pd.DataFrame) -> pd.DataFrame:
    mpg = mpg[mpg["year"] == 2008]
    models = (mpg["manufacturer"] + " " + mpg["model"]).str.title().replace(MODEL_SPELLINGS, regex=True)
    gearbox = mpg["trans"].str.startswith("manual").map({True: "manual", False: "automatic"})
    table = pd.DataFrame(
        {
            "Car": models + " " + mpg["displ"].astype(str) + " " + gearbox.str.replace("automatic", "auto"),
            "Class": mpg["class"].replace(CLASSES),
            "Drive": mpg["drv"].map(DRIVES),
            "Gearbox": gearbox,
            "Engine": mpg["displ"],
            "City": mpg["cty"],
            "Highway": mpg["hwy"],
        }
    )
    # Ethanol versions repeat a model with another fuel's mileage.
    return table[mpg["fl"] != "e"].drop_duplicates("Car")


if __name__ == "__main__":
    synthetic_messages().to_csv(FOLDER / "synthetic_patient_messages.csv", index=False)
    cars(pd.read_csv(sys.argv[1])).to_csv(FOLDER / "cars.csv", index=False)
