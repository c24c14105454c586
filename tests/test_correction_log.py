"""Any sequence of corrections, undos, saves and reruns, against a plain model of what they mean."""

import random
from dataclasses import dataclass, replace

import pytest
from samples import CLASSES, act, tables

import graphlabel as gl

NODES = ["n6", "n7", "n8"]
FOLDERS = ["run", "backup"]


@dataclass(frozen=True)
class Copy:
    """A folder or a result in the reference model: its data set, and the events that it knows.

    An event is (time, "label", data set, node, class), (time, "rename", old, new), or
    (time, "undo", the time of another event).
    """

    data: int
    events: frozenset = frozenset()

    def plus(self, *events):
        return replace(self, events=self.events | set(events))

    def active(self):
        undone = {event[2] for event in self.events if event[1] == "undo"}
        return sorted(e for e in self.events if e[1] != "undo" and e[0] not in undone)

    def state(self):
        """The present name of each name that a class has had, and each corrected node's class."""
        names, labels = {name: name for name in CLASSES}, {}
        for _, kind, *parts in self.active():
            if kind == "label" and parts[0] == self.data:
                labels[parts[1]] = names.setdefault(parts[2], parts[2])
            elif kind == "rename" and (old := names.get(parts[0])) in self.classes(names, labels):
                new = parts[1]
                names = {k: new if x == old else x for k, x in names.items()} | {new: new}
                labels = {k: new if x == old else x for k, x in labels.items()}
        return names, labels

    @staticmethod
    def classes(names, labels):
        return {*map(names.get, CLASSES), *labels.values()}


def check(result, copy):
    names, labels = copy.state()
    given = result.to_frame()[6:].query("source == 'given'")
    assert dict(given[["id", "label"]].to_numpy()) == labels
    assert {item.name for item in result.classes} == copy.classes(names, labels)


@pytest.mark.parametrize("seed", range(12))
def test_any_sequence_equals_the_reference_model(label, seed):
    rng, tabled = random.Random(seed), [tables(30, seed=data)[0] for data in range(2)]
    fresh = [label(gl.Graph.from_pandas(x, label="none", labels=x[:6])) for x in tabled]
    held = [(fresh[0], Copy(0))]
    folders = {name: Copy(0) for name in FOLDERS if fresh[0].save(name)}

    def save(result, copy, folder):
        folders[folder] = copy.plus(*folders[folder].events)
        held.append((result.save(folder), folders[folder]))
        check(*held[-1])
        check(gl.load(folder), folders[folder])

    for time in range(40):
        folder, (result, copy), node = rng.choice(FOLDERS), rng.choice(held[-3:]), rng.choice(NODES)
        step = rng.choice(["decide", "undo", "rename", "refit", "load", "save", "save", "rerun"])
        here = copy if step == "refit" else folders[folder]
        classes = sorted(here.classes(*here.state()))
        name = rng.choice([*classes, f"Added {time}"])
        if step == "decide":
            act("relabel", folder, node=node, label=name)
            folders[folder] = here.plus((time, "label", here.data, node, name))
        elif step == "undo":
            act("undo", folder)
            folders[folder] = here.plus(*[(time, "undo", e[0]) for e in here.active()[-1:]])
        elif step == "rename":
            old, new = rng.choice(classes), f"Renamed {time}"
            act("rename", folder, name=old, to=new)
            folders[folder] = here.plus((time, "rename", old, new))
            check(gl.load(folder).refit(), folders[folder])
        elif step == "refit":
            held.append(
                (result.refit({node: name}), copy.plus((time, "label", copy.data, node, name)))
            )
            check(*held[-1])
        elif step == "load":
            held.append((gl.load(folder), here))
        elif step == "save":
            save(result, copy, folder)
        else:
            data = rng.choice([0, 0, 1])
            save(fresh[data], Copy(data), folder)
    for folder, copy in folders.items():
        check(gl.load(folder).refit(), copy)


def test_a_backup_gains_each_later_correction(label):
    nodes = tables(30)[0]
    label(gl.Graph.from_pandas(nodes, label="none", labels=nodes[:6])).save("run")
    for node in NODES:
        act("relabel", node=node, label="Football")
        gl.load("run").save("backup")
    assert set(gl.load("backup").to_frame()[6:].query("source == 'given'")["id"]) == set(NODES)


def test_saving_a_result_again_never_brings_back_an_earlier_correction(label):
    nodes = tables(30)[0]
    result = label(gl.Graph.from_pandas(nodes, label="none", labels=nodes[:6])).refit(
        {"n6": "Cooking"}
    )
    result.save("run")
    act("relabel", node="n6", label="Football")
    assert result.save("run").to_frame()["label"][6] == "Football"
