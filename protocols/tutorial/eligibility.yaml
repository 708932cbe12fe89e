version: 1
name: eligibility
data: {path: eligibility.csv, id: policy}
task: {outcome: cost, kind: number, prediction_time: renewal, horizon: 12 months}
eligibility: {freeze_date: 2025-06-30}
predictors:
  age: number
  telemetry: {type: number, recorded_at: telemetry_date, when_late: mask}
partitions: {method: random, train: 1}
evaluation: {primary: rmse}
