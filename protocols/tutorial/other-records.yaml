version: 1
name: other-records
data: {path: metric.csv, id: account}
task: {outcome: cost, kind: number, units: thousands of dollars}
eligibility:
  rules: {first three: account <= 3}
partitions: {method: column, column: part}
evaluation: {primary: rmse}
candidates:
  glm: {model: external, column: glm}
  penalized: {model: external, column: penalized}
  ensemble: {model: external, column: ensemble}
