version: 1
name: drawn
data: {path: drawn.csv, id: [holder, year]}
task: {outcome: cost, kind: number}
predictors: {age: number}
partitions: {method: random, group: holder, train: 4, validation: 5, test: 3}
evaluation: {primary: rmse}
