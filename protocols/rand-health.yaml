version: 1
name: rand-health
question: Which model best predicts a year's medical spending of a person we have not seen?

data:
  path: ../sample_data/rand_hie.csv
  about: The RAND Health Insurance Experiment, in the public domain. See sample_data/README.md.
  id: [zper, year]

task:
  outcome: meddol
  kind: number
  record: one person in one year of the study
  units: dollars
  exposure: time

predictors:
  site: category
  coins: {type: category, about: Coinsurance in percent}
  idp: {type: boolean, about: On the individual deductible plan}
  xage: {type: number, min: 0, max: 110, about: Age}
  income: {type: number, about: Family income}
  educdec: {type: number, about: Years of education of the decision maker}
  num: {type: number, about: Family size}
  disea: {type: number, about: Index of chronic diseases}
  physlm: {type: number, about: Physical limitation}
  health:
    type: category
    about: Self-rated
    sql: case when hlthp = 1 then 'poor' when hlthf = 1 then 'fair' when hlthg = 1 then 'good' else 'excellent' end

withheld: {female: protected, black: protected}

partitions: {method: random, group: zper, train: 0.6, validation: 0.2, test: 0.2, seed: 2025}

evaluation:
  primary: tweedie_deviance(1.7)
  secondary: [rmse, mae, actual_to_expected]
  segments: [female]
  select: simplest

candidates:
  glm: {model: glm, family: tweedie, power: 1.7, formula: ". - xage + spline(xage, 4)"}
  lasso: {model: lasso, family: tweedie, power: 1.7, formula: ". - xage + spline(xage, 4)"}
  boosted: {model: boosting, family: tweedie, power: 1.7}
