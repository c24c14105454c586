"""Two classic link scores, each turned into a probability on the quiz's examples."""

from graphlabel.annotate.asker import Asker
from graphlabel.gnn import pairs
from graphlabel.methods.incontext.links import PairQuiz
from graphlabel.methods.incontext.pair_model import link_beliefs
from graphlabel.methods.incontext.quiz import Solution
from graphlabel.methods.settings import Checked


def adamic_adar(quiz: PairQuiz, _: Asker | None, settings: Checked) -> Solution:
    return Solution(link_beliefs(quiz, lambda edges, ends: [pairs.adamic_adar(edges, ends)]))


def cosine(quiz: PairQuiz, _: Asker | None, settings: Checked) -> Solution:
    return Solution(link_beliefs(quiz, lambda _, ends: [pairs.cosines(quiz.vectors, ends)]))
