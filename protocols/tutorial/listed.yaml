version: 1
name: listed
data: {path: listed.csv, id: [holder, year]}
task: {outcome: cost, kind: number}
predictors: {age: number}
partitions: {method: column, column: part, group: holder}
evaluation: {primary: rmse}
