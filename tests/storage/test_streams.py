from engine.storage import Database, Entry, Stream, StudyCatalogue


def test_a_write_that_lands_while_another_is_decided_makes_it_decide_again(storage):
    study = StudyCatalogue(database := Database()).add("s")
    ours, theirs = (Stream(database, study.id, "count", 0, lambda count, new: count + len(new)) for _ in range(2))
    seen = []

    def decide(count):
        seen.append(count)
        if not count:
            theirs.append(lambda _: Entry("added", {}))
            ours.read()
        return Entry("added", {})

    ours.append(decide)
    assert (seen, ours.read()) == ([0, 1], 2)
