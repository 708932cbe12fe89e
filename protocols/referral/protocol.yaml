version: 1
name: referral
question: Does the new model find the policies that will claim better than the scorecard in use?

data:
  path: ../../sample_data/renewals.csv
  about: Invented motor renewals, 2021 to 2025, from sample_data/make_renewals.py.
  id: [policy_id, renewal_date]
  columns:
    claimed: {type: boolean, sql: claim_cost > 0}
    scorecard: {type: number, sql: "0.2 + if(prior_cost > 0, 0.1, 0) + if(age < 25, 0.1, 0)"}

task:
  outcome: claimed
  kind: binary
  record: one policy at one renewal
  prediction_time: renewal_date
  horizon: 12 months

eligibility: {freeze_date: 2024-06-30}

predictors:
  age: {type: number, about: Age of the main driver}
  region: category
  prior_cost: {type: number, about: Claims in the year before}
  telemetry: {type: number, recorded_at: telemetry_date, when_late: mask, about: Higher is more careful}

withheld: {next_year_cost: late, gender: protected}

partitions: {method: random, group: policyholder, train: 0.5, validation: 0.25, test: 0.25, seed: 2025}

evaluation:
  primary: log_loss
  secondary: [auc, calibration_slope, cost]
  costs: {false_positive: 1, false_negative: 2}
  segments: [gender]
  require: {candidate: new, beats: scorecard}

candidates:
  scorecard: {model: external, column: scorecard}
  new: {model: glm, formula: "region + telemetry + hinge(age, 25) + age"}
