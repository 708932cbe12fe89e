version: 1
name: renewal-cost
question: Which model best predicts next year's claim cost of a policyholder we have not seen?

data:
  path: renewals.csv
  about: Invented motor renewals, 2021 to 2025.
  id: [policy_id, renewal_date]
  columns:
    capped_cost: {type: number, sql: "least(claim_cost, 25000)"}

task:
  outcome: capped_cost
  kind: number
  record: one policy at one renewal
  units: dollars
  prediction_time: renewal_date
  horizon: 12 months

eligibility:
  freeze_date: 2025-06-30
  rules:
    private use: usage = 'private'
    adult driver: age >= 18

predictors:
  age: {type: number, min: 14, max: 110, about: Age of the main driver}
  region: category
  vehicle_age: {type: number, min: 0, about: In years}
  prior_cost: {type: number, about: Claims in the year before}
  telemetry: {type: number, recorded_at: telemetry_date, when_late: mask, about: Higher is more careful}

withheld:
  next_year_cost: late
  gender: protected

partitions:
  method: random
  group: policyholder
  train: 0.6
  validation: 0.2
  test: 0.2
  seed: 2025

evaluation:
  primary: rmse
  secondary:
    mae: report
    actual_to_expected: {min: 0.8, max: 1.2}
  select: best
  require: {beats: baseline}

candidates:
  glm: {model: glm, family: tweedie, power: 1.5, formula: ". + hinge(age, 25) + hinge(age, 70)"}
  lasso: {model: lasso, family: tweedie, power: 1.5}
  gam: {model: gam, family: tweedie, power: 1.5}
  boosted: {model: boosting, family: tweedie, power: 1.5, tune: {leaves: [4, 16]}}
