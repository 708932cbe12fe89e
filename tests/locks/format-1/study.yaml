version: 1
name: format-1
data:
  path: data.csv
  id: id
  columns:
    capped: {type: number, sql: "least(cost, 750.50)"}
task: {outcome: capped, kind: number, prediction_time: start, horizon: 1 year}
eligibility:
  freeze_date: 2023-01-01
  rules: {not the oldest: "age between 18 and 77 and region in ('N', 'S')"}
predictors:
  age: {type: number, max: 110}
  region: category
  last: {type: number, previous: capped, by: holder}
partitions: {method: random, group: holder, train: 0.6, validation: 0.2, test: 0.2, seed: 3}
evaluation: {primary: rmse}
candidates:
  glm: {model: glm}
