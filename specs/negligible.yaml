# Does a search do as well when it leaves out negligible candidates? On development datasets, and
# with nothing else to make up for a poor search: its best logits alone are retrained.
extends: paper/budget_small.yaml
name: negligible
data: {source: tu}
stages:
  search: {epochs: 20, warmup: 0, scored: 1}
  derive: {candidates: 1}
  retrain: {trials: 1, epochs: 40, lr: 1e-2, dropout: 0.1}
  evaluate: {folds: 5}
matrix:
  data.name: [BZR, ENZYMES, PTC_MR]
  seed: [0, 1, 2, 3, 4]
  stages.search.negligible: [0.01, 0]
