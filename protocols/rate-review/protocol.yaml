version: 1
name: rate-review
question: Should the current rating plan be replaced?

data:
  path: ../../sample_data/renewals.csv
  about: Invented motor renewals, 2021 to 2025, from sample_data/make_renewals.py.
  id: [policy_id, renewal_date]

task:
  outcome: claim_cost
  kind: number
  record: one policy at one renewal
  units: dollars
  prediction_time: renewal_date
  horizon: 12 months

eligibility: {freeze_date: 2025-06-30}

predictors:
  age: {type: number, about: Age of the main driver}
  region: {type: category, levels: [country, town, suburb, city]}
  vehicle_age: {type: number, about: In years}
  telemetry: {type: number, recorded_at: telemetry_date, when_late: mask, about: Higher is more careful}

withheld: {next_year_cost: late, gender: protected}

partitions: {method: random, group: policyholder, train: 0.5, validation: 0.3, test: 0.2, seed: 2025}

evaluation:
  primary: tweedie_deviance(1.5)
  secondary: [actual_to_expected]
  select: simplest
  require: {beats: current}

candidates:
  current: {model: glm, family: tweedie, power: 1.5, formula: "region + bin(vehicle_age, [5, 10])"}
  proposed:
    model: glm
    family: tweedie
    power: 1.5
    formula: region + bin(vehicle_age, [5, 10]) + bin(age, [25, 70]) + bin(telemetry, [60, 70, 80])
  boosted: {model: boosting, family: tweedie, power: 1.5}
