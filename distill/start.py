"""What is settled before the first gradient step: the centring of the targets, and the projection."""

import itertools

import numpy as np
import torch
from torch import nn

from clipglot.core.centring import Centring
from clipglot.core.encoder import TextEncoder
from clipglot.core.ranks import one_answer_each, ranks
from clipglot.core.run import Run
from clipglot.distill.lessons import Lessons
from clipglot.distill.options import DistillOptions
from clipglot.distill.ridge import fit_projection
from clipglot.distill.trust import SUSPECT, doubt

_CENTRINGS, _WHITENINGS = (
    (0.5, 0.0, 0.25, 0.75),
    (120.0, 0.0, 40.0, 250.0),
)  # the first of each is the default
_FITTED_ON, _FITTED_A_MINUTE = 4096, 1024
_FEWEST_ITEMS, _MOST_ITEMS = 200, 500  # of the training gallery, to choose on
_CHOSEN_ON = 2048


def start_student(
    student: TextEncoder, lessons: Lessons, options: DistillOptions, run: Run
) -> tuple[Centring, dict[str, float]]:
    """Centre the lessons' targets, and give the student a projection onto them.

    With enough items in the training gallery, the centring is the one that best finds items that a first
    fit did not see.
    """
    generator, corpus = np.random.default_rng(options.seed), lessons.corpus
    pairs = generator.permutation(lessons.pairs)
    limit = int(np.clip(_FITTED_A_MINUTE * (options.minutes or np.inf), 256, _FITTED_ON))
    earlier = next(
        (layer.weight.detach().cpu() for layer in student.head if isinstance(layer, nn.Linear)), None
    )

    def features(rows: np.ndarray) -> torch.Tensor:
        return student.infer(lessons.tokens[rows], run.precision, student.features)

    centrings = _CENTRINGS if options.centring is None else [options.centring]
    grid = list(
        itertools.product(centrings, _WHITENINGS if options.whitening is None else [options.whitening])
    )
    places = lessons.places[corpus.items[pairs]]
    most = min(_MOST_ITEMS, len(np.unique(corpus.items[pairs])) // 2)
    judged = generator.permutation(np.unique(places[places >= 0]))[:most]
    judging = np.isin(places, judged) & (len(grid) > 1 and len(judged) >= _FEWEST_ITEMS)
    fitted = pairs[~judging][:limit]
    states, plain = features(fitted), lessons.targets[corpus.twins[fitted]]
    sample, best = lessons.targets[: 2 * _FITTED_ON], grid[0]
    if lessons.gallery and len(judges := np.flatnonzero(judging)[: min(limit, _CHOSEN_ON)]):
        projection = fit_projection(states, torch.from_numpy(plain), earlier)
        queries = projection(features(pairs[judges])).detach().numpy()
        shown, answers = np.unique(places[judges], return_inverse=True)
        videos, relevant = lessons.gallery.vectors[shown], one_answer_each(answers)
        best = max(
            grid, key=lambda pair: np.mean(1 / ranks(Centring.fit(sample, *pair)(queries), videos, relevant))
        )
    best = run.agreed(best)
    centring = Centring.fit(sample, *best)
    lessons.centre(centring)
    targets = torch.from_numpy(centring(plain))
    projection = fit_projection(states, targets, earlier)
    if options.down_weight:  # bad pairs must neither blur the start nor judge the training
        if (sound := doubt(projection(states), targets, targets) <= SUSPECT).any():
            projection = fit_projection(states[sound], targets[sound], earlier)
        if len(held := lessons.validation):
            wanted = torch.from_numpy(lessons.targets[corpus.twins[held]])
            lessons.validation = held[(doubt(projection(features(held)), wanted, targets) <= SUSPECT).numpy()]
    student.head = nn.Sequential(projection.to(student.device))
    return centring, {"centring": best[0], "whitening": best[1]}
