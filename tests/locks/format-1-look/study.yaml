version: 1
name: study
data:
  path: data.csv
  id: id
task:
  outcome: y
  kind: number
predictors:
  x: number
  region: category
partitions:
  method: random
  train: 0.6
  validation: 0.2
  test: 0.2
  seed: 1
  group: holder
evaluation:
  primary: rmse
  secondary:
    mae:
      max: 1234566
candidates:
  glm:
    model: glm
    formula: x + region
withheld:
  holder: personal
