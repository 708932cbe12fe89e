version: 1
name: metric
data: {path: metric.csv, id: account}
task: {outcome: cost, kind: number, units: thousands of dollars}
partitions: {method: column, column: part}
evaluation: {primary: rmse}
candidates:
  glm: {model: external, column: glm}
  penalized: {model: external, column: penalized}
  ensemble: {model: external, column: ensemble}
