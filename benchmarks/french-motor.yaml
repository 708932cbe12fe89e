version: 1
name: french-motor
question: Is boosting better than a GLM at predicting how often new customers claim?
data: {path: freMTPL2freq.csv, id: IDpol}
task: {outcome: ClaimNb, kind: count, exposure: Exposure, units: claims}
predictors:
  Area: category
  VehBrand: category
  VehGas: category
  Region: category
  VehPower: number
  VehAge: number
  DrivAge: number
  BonusMalus: number
  log_density: {type: number, sql: ln(Density)}
partitions:
  method: random
  # The file has no customer number, and rows with the same risk are mostly one customer's.
  group: [Area, VehBrand, VehGas, Region, VehPower, VehAge, DrivAge, BonusMalus, Density]
  train: 0.6
  validation: 0.2
  test: 0.2
  seed: 2025
evaluation: {primary: poisson_deviance, per: record}
candidates:
  glm:
    model: glm
    formula: &bands ". - DrivAge - VehAge + bin(DrivAge, [21, 26, 31, 41, 51, 71]) + bin(VehAge, [1, 11])"
  lasso: {model: lasso, formula: *bands}
  boosted: {model: boosting}
