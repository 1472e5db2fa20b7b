import copy

import numpy as np
import pytest
import safetensors.torch
import torch
from sklearn import metrics as reference

from pas_pipeline.data.batching import Batches
from pas_pipeline.nn.network import Network
from pas_pipeline.spec.architecture import Architecture
from pas_pipeline.spec.stages import Hyperparameters
from pas_pipeline.training.fitting import Fitting, Progress, Regimen, under
from pas_pipeline.training.metrics import Objective, score
from pas_pipeline.training.optimizer import Optimizer
from pas_pipeline.training.trainer import Trainer, validate
from tests.helpers import encoded, rings_and_stars

DESIGN = Architecture(aggregation=["gat"], pooling=["sag"], readout=["sum", "sort"], merge="lstm")


@pytest.mark.parametrize("rule", ["adam", "adagrad"])
def test_optimizer_matches_torch(rule, device):
    ours = torch.nn.ModuleList(torch.nn.Linear(3, 3) for _ in range(2)).to(device)
    theirs = copy.deepcopy(ours)
    kind = {"adam": torch.optim.Adam, "adagrad": torch.optim.Adagrad}[rule]
    oracle = kind(theirs.parameters(), 0.1, weight_decay=0.01)
    optimizer = Optimizer(ours.parameters(), rule, 0.01)
    for used in [0], [0, 1], [0], [1], [0, 1]:
        x = torch.randn(4, 3, device=device)
        optimizer.minimise(sum(ours[i](x).square().mean() for i in used), 0.1)
        oracle.zero_grad()
        sum(theirs[i](x).square().mean() for i in used).backward()
        oracle.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_frozen_weights_get_no_gradient_and_thaw_again():
    layer = torch.nn.Linear(2, 1)
    optimizer, before = Optimizer(layer.parameters(), "adam", 0), layer.weight.detach().clone()
    with optimizer.frozen():
        optimizer.minimise(layer(torch.ones(2)).sum(), 0.1)
    assert layer.weight.equal(before)
    optimizer.minimise(layer(torch.ones(2)).sum(), 0.1)
    torch.testing.assert_close(layer.weight, before - 0.1)


@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_match_scikit_learn(classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(2 * classes, size=200).clip(max=classes - 1)
    counts = rng.integers(1, 4, size=(200, classes))  # Coarse, so that there are ties.
    p = counts / counts.sum(axis=1, keepdims=True)
    assert score("accuracy", p, labels) == reference.accuracy_score(labels, p.argmax(1))
    balanced = reference.balanced_accuracy_score(labels, p.argmax(1))
    assert score("balanced_accuracy", p, labels) == pytest.approx(balanced)
    area = reference.roc_auc_score(labels, p[:, 1] if classes == 2 else p, multi_class="ovr")
    assert score("roc_auc", p, labels) == pytest.approx(area)


@pytest.mark.parametrize("select", ["loss", "metric"])
def test_the_metric_decides_which_network_is_preferred(select):
    labels = np.array([0] * 18 + [1] * 2)
    ignores_the_rare_class = np.full(20, 0.1)
    finds_it_with_false_alarms = np.array([0.3] * 14 + [0.6] * 4 + [0.7] * 2)

    def preferred(metric):
        objective = Objective(metric=metric, select=select)
        networks = [ignores_the_rare_class, finds_it_with_false_alarms]
        return np.argmin([objective.judge(np.log([1 - p, p]).T, labels).loss for p in networks])

    assert [preferred(m) for m in ("accuracy", "balanced_accuracy", "roc_auc")] == [0, 1, 1]


def parts(device="cpu", **settings):
    torch.manual_seed(0)
    shape, table = encoded(rings_and_stars(), device)
    hyperparameters = Hyperparameters(width=8, dropout=0.3, **settings)
    network = Network(DESIGN.slots, shape, hyperparameters).to(device)
    return network, Batches(table, np.arange(36), 16), Batches(table, np.arange(36, 48), 16)


def test_class_weights_make_classes_count_equally():
    network, train, _ = parts()
    positions = np.array([0, 2, 4, 1])
    lopsided = Batches(train.table, positions, 4)
    trainer = Trainer(network.eval(), lopsided, Objective(class_weights=True))
    each = [trainer.loss(train.table.batch(positions[[i]])) for i in range(4)]
    expected = (sum(each[:3]) / 3 + each[3]) / 2
    torch.testing.assert_close(trainer.loss(train.table.batch(positions)), expected)


def test_an_epoch_has_every_graph_once_in_even_batches():
    _, train, _ = parts()
    batches = list(Batches(train.table, np.arange(33), 16).shuffled())
    assert [len(batch.labels) for batch in batches] == [11, 11, 11]
    sizes = torch.cat([batch.topology.graphs.sizes for batch in batches])
    assert sorted(sizes.tolist()) == sorted(np.diff(rings_and_stars().node_ptr)[:33])


def test_pausing_and_resuming_changes_nothing():
    straight, paused, resumed = (
        Fitting(*parts(), Objective(), Regimen(epochs=6), 7) for _ in "abc"
    )
    straight.train_until(6)
    paused.train_until(2)
    checkpoint = safetensors.torch.load(safetensors.torch.save(paused.checkpoint()))
    resumed.resume(checkpoint, Progress(**paused.progress.model_dump()))
    resumed.train_until(6)
    assert resumed.progress == straight.progress
    torch.testing.assert_close(resumed.checkpoint(), straight.checkpoint(), atol=0, rtol=0)


def test_training_stops_early_and_keeps_the_best_epoch(device):
    network, train, valid = parts(device)
    valid.labels = 1 - valid.labels  # The better it learns, the worse it validates.
    fitting = Fitting(network, train, valid, Objective(), Regimen(epochs=50, patience=3), 0)
    fitting.train_until(50)
    assert fitting.progress.epochs == fitting.progress.best_epoch + 4 < 50
    network.load_state_dict(under("best", fitting.checkpoint()))
    kept = validate(network.eval(), valid, Objective(calibrate=False))
    assert kept.loss == pytest.approx(min(fitting.progress.valid_loss), rel=1e-5)


def test_calibration_forgives_overconfidence():
    labels = np.array([0] * 8 + [1] * 2)
    honest = np.log([[0.8, 0.2]] * 10)
    overconfident = torch.tensor(honest * 4).log_softmax(1).numpy()
    judged = Objective().judge(overconfident, labels)
    assert judged.scale == pytest.approx(0.25)
    assert judged.loss == pytest.approx(reference.log_loss(labels, np.exp(honest)))
    raw = Objective(calibrate=False).judge(overconfident, labels)
    assert raw.loss == pytest.approx(reference.log_loss(labels, np.exp(overconfident)))


def test_the_judged_weights_are_a_moving_average():
    fitting = Fitting(*parts(), Objective(), Regimen(epochs=9), 0)
    seen = []
    for epoch in 1, 2:
        fitting.train_until(epoch)
        seen.append(fitting.checkpoint()["current.classify.weight"].clone())
    expected = 0.7 * seen[0] + 0.3 * seen[1]
    torch.testing.assert_close(fitting.checkpoint()["judged.classify.weight"], expected)


def test_ops_with_tied_weights_or_replaced_buffers_are_averaged_and_saved():
    class Counting(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = self.tied = torch.nn.Parameter(torch.ones(8))
            self.steps = torch.nn.Buffer(torch.zeros(()))

        def forward(self, x):
            self.steps = self.steps + self.training
            return x * self.weight

    network, train, valid = parts()
    network.norms[0] = Counting()
    fitting, seen = Fitting(network, train, valid, Objective(), Regimen(epochs=9), 0), []
    for epoch in 1, 2:
        fitting.train_until(epoch)
        seen.append(safetensors.torch.load(safetensors.torch.save(fitting.checkpoint())))
    for name in "norms.0.tied", "norms.0.steps":
        expected = 0.7 * seen[0][f"current.{name}"] + 0.3 * seen[1][f"current.{name}"]
        torch.testing.assert_close(seen[1][f"judged.{name}"], expected)
    assert seen[1]["current.norms.0.steps"] == 2 * len(train)
