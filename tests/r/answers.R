# Write answers.json: what R finds on the sample data, for tests/test_r.py to compare with.
#
# From the top of the repository:  Rscript tests/r/answers.R
# On Debian it needs r-cran-glmnet, r-cran-jsonlite, r-cran-leaps, r-cran-mass, r-cran-nnet and r-cran-statmod.
#
# A study is a protocol without candidates. A case is one candidate, beside the fit in R that it must equal.

suppressPackageStartupMessages({
  library(glmnet)
  library(splines)
})
options(warn = 2) # a fit that does not converge is no answer
glmnet.control(fdev = 0, devmax = 1, epsnr = 1e-14, mxitnr = 200) # whole paths, fully converged
TIGHT <- glm.control(epsilon = 1e-14, maxit = 500)
SHOWN <- 6 # held-out predictions to keep; the score covers the rest

# The records -------------------------------------------------------------------------------------------
# tests/test_r.py makes the same two tables.

every <- function(step, file) {
  all <- read.csv(file.path("sample_data", file))
  kept <- all[seq(step, nrow(all), by = step), ]
  id <- seq_len(nrow(kept))
  cbind(
    kept, id,
    part = ifelse(id %% 5 == 0, "validation", "train"), fold = id %/% 5 %% 4 + 1,
    w = 1 + id %% 3, years = 0.5 + id %% 7 / 4
  )
}

people <- within(subset(every(17, "rand_hie.csv"), !is.na(educdec)), {
  income <- income / 1000
  spent <- as.integer(meddol > 0)
  health <- ifelse(hlthf + hlthp > 0, "worse", ifelse(hlthg > 0, "good", "excellent"))
})
policies <- within(subset(every(5, "renewals.csv"), !is.na(telemetry)), {
  claims <- ceiling(claim_cost / 1500)
  claimed <- as.integer(claim_cost > 0)
})
TABLES <- list(people = people, policies = policies, claimants = subset(policies, claimed == 1))

# The commonest level is the reference. Brackets make R name a coefficient region[town].
as_levels <- function(values, fitting) {
  named <- factor(paste0("[", values, "]"))
  relevel(named, names(which.max(table(named[fitting]))))
}

# Studies and cases -------------------------------------------------------------------------------------

SCORES <- list(
  mse = function(y, p) (y - p)^2,
  poisson_deviance = function(y, p) poisson()$dev.resids(y, p, 1),
  gamma_deviance = function(y, p) Gamma()$dev.resids(y, p, 1),
  log_loss = function(y, p) -log(if (is.matrix(p)) p[cbind(seq_along(y), y)] else ifelse(y == 1, p, 1 - p))
)
studies <- list()
cases <- list()

# Sets `train`, `held`, `full` and the rest for the cases that follow.
study <- function(name, table, outcome, kind, primary, numbers, categories, ...) {
  task <- list(outcome = outcome, kind = kind, ...)
  records <- TABLES[[table]]
  fitting <- records$part == "train"
  records[categories] <- lapply(records[categories], as_levels, fitting)
  records$y <- records[[task$outcome]]
  if (task$kind == "multiclass") records$y <- relevel(factor(records$y), names(which.max(table(records$y[fitting]))))
  if (is.null(task$weight)) records$w <- 1
  if (is.null(task$exposure)) records$years <- 1
  train <<- records[fitting, ]
  held <<- records[!fitting, ]
  full <<- reformulate(c(numbers, categories), "y", env = globalenv())
  current <<- name
  types <- rep(c("number", "category"), c(length(numbers), length(categories)))
  studies[[name]] <<- list(
    table = table, task = task, primary = primary, predictors = as.list(setNames(types, c(numbers, categories))),
    train = nrow(train), shown = head(held$id, SHOWN)
  )
}

# `rename` turns the start of R's name for a term into ours.
case <- function(name, candidate, answer, rename = c()) {
  for (theirs in names(rename)) answer$terms <- sub(theirs, rename[[theirs]], answer$terms, fixed = TRUE)
  answer$terms <- I(sub("\\)(?:PC)?([0-9])$", ")[\\1]", answer$terms, perl = TRUE))
  predicted <- answer$predictions
  answer$score <- weighted.mean(SCORES[[studies[[current]]$primary]](held$y, predicted), held$w)
  first <- head(predicted, SHOWN)
  answer$predictions <- if (is.matrix(first)) as.list(data.frame(first)) else first
  cases[[paste(current, name, sep = "-")]] <<- c(list(study = current, candidate = candidate), answer)
}

linear <- function(...) list(model = "glm", ...)
has_exposure <- function() !is.null(studies[[current]]$task$exposure)
with_offset <- function(formula) if (has_exposure()) update(formula, . ~ . + offset(log(years))) else formula
as_rate <- function(formula) update(formula, y / years ~ .)

# Fits without a penalty --------------------------------------------------------------------------------

least_squares <- function(formula) eval(bquote(lm(.(formula), train, weights = w)))

# glm stops on the deviance, which settles long before the coefficients do. So it goes on from where it stopped.
fit_glm <- function(formula, family, weight = quote(w)) {
  environment(formula) <- environment()
  start <- with(train, rep(weighted.mean(y, w), length(y)))
  records <- cbind(train, mass = eval(weight, train))
  for (round in 1:8) {
    fit <- glm(formula, family, records, weights = mass, mustart = start, control = TIGHT)
    start <- fitted(fit)
  }
  fit
}

fit_nb <- function(formula, link = "log") {
  eval(bquote(MASS::glm.nb(
    .(formula), train, weights = w, link = .(link), mustart = rep(mean(y), length(y)),
    control = glm.control(epsilon = 1e-13, maxit = 500)
  )))
}

fit_multinom <- function(formula) {
  eval(bquote(nnet::multinom(.(formula), train, weights = w, reltol = 1e-16, maxit = 5000, Hess = TRUE, trace = FALSE)))
}

answer <- function(fit, predictions = predict(fit, held, type = "response")) {
  if (inherits(fit, "multinom")) {
    table <- t(coef(fit))
    return(list(
      method = "multinom", terms = rownames(table), classes = colnames(table), estimates = c(table),
      errors = c(t(summary(fit)$standard.errors)), deviance = deviance(fit),
      predictions = predict(fit, held, type = "probs")
    ))
  }
  table <- summary(fit)$coefficients
  stopifnot(!anyNA(coef(fit)), !isTRUE(fit$boundary))
  found <- list(
    method = if (inherits(fit, "glm")) "glm" else "lm", terms = rownames(table), estimates = table[, 1],
    errors = table[, 2], deviance = deviance(fit), predictions = predictions
  )
  found$theta <- fit$theta
  found
}

answer_for_rate <- function(fit) answer(fit, held$years * predict(fit, held, type = "response"))

transforms <- function(shift) {
  fit <- least_squares(update(full, bquote(log(y + .(shift)) ~ .)))
  smearing <- weighted.mean(exp(residuals(fit)), train$w)
  predictions <- exp(predict(fit, held)) * smearing - shift
  case("log_transform", linear(transform = "log", shift = shift), answer(fit, predictions))
  fit <- least_squares(update(full, sqrt(y) ~ .))
  predictions <- predict(fit, held)^2 + weighted.mean(residuals(fit)^2, train$w)
  case("sqrt_transform", linear(transform = "sqrt"), answer(fit, predictions))
}

# Searches ----------------------------------------------------------------------------------------------

price <- function(criterion) if (criterion == "aic") 2 else log(nrow(train))

# `search` must leave a call that `step` can repeat. `final` then fits the chosen terms to full precision.
fitters <- function(family) {
  own <- switch(family, gaussian = least_squares, negative_binomial = fit_nb, multinomial = fit_multinom)
  if (!is.null(own)) return(list(search = own, final = own))
  made <- switch(family, gamma = quote(Gamma("log")), poisson = quote(poisson()), binomial = quote(binomial()))
  list(
    search = function(formula) eval(bquote(glm(.(formula), .(made), train, weights = w))),
    final = function(formula) fit_glm(formula, eval(made))
  )
}

stepwise <- function(family, direction, criterion, terms = NULL) {
  fit <- fitters(family)
  smallest <- with_offset(y ~ 1)
  largest <- with_offset(if (is.null(terms)) full else reformulate(terms, "y"))
  first <- fit$search(if (direction == "forward") smallest else largest)
  walk <- if (family == "multinomial") MASS::stepAIC else step
  last <- walk(first, list(lower = smallest, upper = largest), direction = direction, k = price(criterion), trace = 0)
  moves <- as.character(last$anova$Step[-1])
  stopifnot(length(moves) > 0)
  candidate <- linear(family = family, search = direction, criterion = criterion)
  candidate$formula <- terms
  name <- paste(c(family, if (!is.null(terms)) "interactions", direction, criterion), collapse = "_")
  case(name, candidate, c(answer(fit$final(formula(last))), list(moves = I(moves))))
}

# Fits every subset of the terms.
best_subset <- function(family, criterion) {
  fit <- fitters(family)
  labels <- labels(terms(full))
  subsets <- expand.grid(rep(list(c(FALSE, TRUE)), length(labels)))
  formulas <- apply(subsets, 1, function(kept) with_offset(reformulate(c("1", labels[kept]), "y")))
  values <- sapply(formulas, function(formula) AIC(fit$search(formula), k = price(criterion)))
  case(
    paste(family, "best_subset", criterion, sep = "_"),
    linear(family = family, search = "best_subset", criterion = criterion),
    answer(fit$final(formulas[[which.min(values)]]))
  )
}

# Penalties ---------------------------------------------------------------------------------------------

ALPHAS <- c(ridge = 0, lasso = 1, elastic_net = 0.3)
design <- function(records) model.matrix(full, records)[, -1]
offset_of <- function(records) if (has_exposure()) log(records$years)

net <- function(fitter, model, family, ...) {
  fitter(
    design(train), train$y, family = family, alpha = ALPHAS[[model]], weights = train$w, offset = offset_of(train),
    thresh = 1e-20, maxit = 1e7, ...
  )
}

net_answer <- function(model, family, lambda) {
  fit <- net(glmnet, model, family, lambda = lambda)
  table <- if (is.list(coef(fit))) sapply(coef(fit), function(own) own[, 1]) else as.matrix(coef(fit))
  stopifnot(fit$jerr == 0, any(table[-1, ] != 0))
  found <- list(
    method = "glmnet", terms = c("(Intercept)", colnames(design(train))), estimates = c(table),
    deviance = deviance(fit),
    predictions = drop(predict(fit, design(held), type = "response", newoffset = offset_of(held)))
  )
  if (ncol(table) > 1) found$classes <- colnames(table)
  found
}

penalized <- function(model, ...) c(list(model = model, ...), if (model == "elastic_net") list(alpha = ALPHAS[[model]]))

fixed <- function(lambdas, glmnet_family, ...) {
  for (model in names(lambdas)) {
    lambda <- lambdas[[model]]
    case(model, penalized(model, lambda = lambda, ...), net_answer(model, glmnet_family, lambda))
  }
}

# Left to itself, cv.glmnet gives each fold a path of its own and interpolates. So it is handed the path.
cross_validated <- function(model, glmnet_family, grid = NULL, ...) {
  path <- if (is.null(grid)) net(glmnet, model, glmnet_family)$lambda else grid
  if (is.null(grid) && model == "ridge") { # on down, in the same steps, to where the lasso's path ends
    longer <- path[1] * (path[2] / path[1])^(0:299)
    path <- longer[longer >= min(net(glmnet, "lasso", glmnet_family)$lambda)]
  }
  folds <- net(cv.glmnet, model, glmnet_family, lambda = path, foldid = train$fold)
  at <- round(seq(1, length(path), length.out = 8))
  per_deviance <- if (studies[[current]]$primary == "log_loss") 0.5 else 1
  curve <- list(length = length(path), at = at - 1, lambdas = path[at], scores = per_deviance * folds$cvm[at])
  for (rule in c("min", "1se")) {
    lambda <- folds[[paste0("lambda.", rule)]]
    case(
      paste(model, rule, sep = "_"),
      c(penalized(model, lambda_rule = rule, ...), if (!is.null(grid)) list(tune = list(lambda = grid))),
      c(net_answer(model, glmnet_family, lambda), list(lambda = lambda), if (rule == "min") list(curve = curve))
    )
  }
}

GRID <- signif(10^seq(0.5, -3, by = -0.25), 2)

# Least squares: an index of chronic disease ------------------------------------------------------------

PERSON <- c("xage", "female", "income", "educdec", "num", "physlm", "idp")
study("disease", "people", "disea", "number", "mse", PERSON, c("site", "health"))
case("gaussian", linear(), answer(least_squares(full)))
transforms(shift = 1)

written <- function(name, ours, theirs = ours, rename = c()) {
  case(name, linear(formula = ours), answer(least_squares(as.formula(paste("y ~", theirs)))), rename)
}
written("poly", "poly(xage, 3) + poly(income, 2) + site")
written("spline", "spline(xage, 4) + female", "ns(xage, 4) + female", c("ns(" = "spline("))
written("hinge", "xage + hinge(xage, 18)", "xage + pmax(xage - 18, 0)", c("pmax(xage - 18, 0)" = "hinge(xage, 18)"))
written("cap_and_floor", "pmin(income, 12) + pmax(xage, 18)")
written(
  "spline_at_knots", "spline(xage, [18, 40])", "ns(xage, knots = c(18, 40))",
  c("ns(xage, knots = c(18, 40))" = "spline(xage, [18, 40])")
)
written("offset", "female + site + offset(income) + offset(log(num))")
written("log_and_sqrt", "log(num) + sqrt(income)")
written("poly_of_log", "poly(log(num), 2)")
written("number_by_number", "xage * female")
written("number_by_level", "xage * site")
written("level_by_level", "site * health")
written("slope_in_each_level", "site + site:xage")
written("all_pairs", "(xage + female + physlm)^2 - female:physlm")

with_column <- function(name, make) {
  train[[name]] <<- make(train)
  held[[name]] <<- make(held)
}
bands <- function(column, cuts) {
  ends <- signif(cuts, 4)
  labels <- c(paste0("<", ends[1]), paste0(head(ends, -1), " to <", ends[-1]), paste0(">=", tail(ends, 1)))
  band_of <- function(records) cut(records[[column]], c(-Inf, cuts, Inf), paste0("[", labels, "]"), right = FALSE)
  with_column("band", function(records) relevel(band_of(records), names(which.max(table(band_of(train))))))
}
bands("num", c(3, 5))
written("bin_at_cuts", "bin(num, [3, 5])", "band", c(band = "bin(num)"))
bands("xage", quantile(train$xage, 1:3 / 4))
written("bin_at_quantiles", "bin(xage, 4)", "band", c(band = "bin(xage)"))

with_column("level", function(records) as_levels(records$female, TRUE))
held$level <- factor(held$level, levels(train$level))
written("factor", "factor(female) + xage", "level + xage", c(level = "factor(female)"))

components <- prcomp(train[c("xage", "income", "num")], scale. = TRUE, rank. = 2)
signs <- apply(components$rotation, 2, function(loadings) sign(loadings[which.max(abs(loadings))]))
with_column("scores", function(records) sweep(predict(components, records), 2, signs, "*"))
written("pca", "pca(xage, income, num, k=2) + female", "scores + female", c(scores = "pca(xage, income, num, k=2)"))

for (criterion in c("aic", "bic")) {
  for (direction in c("forward", "backward", "both")) stepwise("gaussian", direction, criterion)
  best_subset("gaussian", criterion)

  subsets <- summary(leaps::regsubsets(reformulate(PERSON, "y"), train, nvmax = length(PERSON)))
  best <- which.min(nrow(train) * log(subsets$rss) + price(criterion) * rowSums(subsets$which))
  case(
    paste0("leaps_", criterion), linear(formula = ". - site - health", search = "best_subset", criterion = criterion),
    answer(least_squares(reformulate(PERSON[subsets$which[best, -1]], "y")))
  )
}
PAIRS <- "(xage + female + income + physlm + site)^2"
for (direction in c("forward", "backward", "both")) stepwise("gaussian", direction, "aic", PAIRS)
# Here the two differ: `both` takes back a term that it has dropped.
for (direction in c("backward", "both")) {
  stepwise("gaussian", direction, "bic", "(log(num) + xage + educdec + income + physlm)^2")
}

fixed(c(ridge = 2, lasso = 0.2, elastic_net = 0.5), "gaussian")
for (model in names(ALPHAS)) cross_validated(model, "gaussian")

study("weighted_disease", "people", "disea", "number", "mse", PERSON, "site", weight = "w")
case("gaussian", linear(), answer(least_squares(full)))
transforms(shift = 2)
stepwise("gaussian", "backward", "bic")
fixed(c(ridge = 2, elastic_net = 0.5), "gaussian")
cross_validated("lasso", "gaussian")

# Amounts above zero: the cost of a year with a claim ---------------------------------------------------

POLICY <- c("age", "vehicle_age", "telemetry")
AMOUNTS <- list(gaussian = gaussian, gamma = Gamma, inverse_gaussian = inverse.gaussian)
study("severity", "claimants", "claim_cost", "number", "gamma_deviance", POLICY, c("region", "gender"))
for (family in names(AMOUNTS)) {
  for (link in setdiff(c("log", "identity", "sqrt", "inverse"), if (family == "gaussian") "identity")) {
    fit <- fit_glm(full, do.call(AMOUNTS[[family]], list(link)))
    case(paste(family, link, sep = "_"), linear(family = family, link = link), answer(fit))
  }
}
fit <- fit_glm(y ~ region + offset(log(age)), Gamma("log"))
case("offset", linear(family = "gamma", formula = "region + offset(log(age))"), answer(fit))
stepwise("gamma", "backward", "aic")
stepwise("gamma", "forward", "bic")
fixed(c(ridge = 0.3, lasso = 0.03, elastic_net = 0.05), Gamma("log"), family = "gamma")

# Claim sizes have so little signal that the 1se rule would keep no term.
study("family_size", "people", "num", "number", "gamma_deviance", c("xage", "income", "educdec"), "site")
cross_validated("lasso", Gamma("log"), GRID, family = "gamma")

study("weighted_severity", "claimants", "claim_cost", "number", "gamma_deviance", POLICY, "region", weight = "w")
case("gamma", linear(family = "gamma"), answer(fit_glm(full, Gamma("log"))))
case("inverse_gaussian", linear(family = "inverse_gaussian"), answer(fit_glm(full, inverse.gaussian("log"))))

# Amounts with zeros: the cost of any year --------------------------------------------------------------

study("cost", "policies", "claim_cost", "number", "poisson_deviance", c("age", "vehicle_age"), "region")
LINK_POWERS <- c(log = 0, identity = 1, sqrt = 0.5, inverse = -1)
for (link in names(LINK_POWERS)) {
  fit <- fit_glm(full, statmod::tweedie(1.5, LINK_POWERS[[link]]))
  case(paste0("tweedie_", link), linear(family = "tweedie", power = 1.5, link = link), answer(fit))
}
fixed(c(lasso = 1), statmod::tweedie(1.5, 0), family = "tweedie", power = 1.5)

study("cost_rate", "policies", "claim_cost", "number", "mse", POLICY, "region", exposure = "years", weight = "w")
fit <- fit_glm(as_rate(full), statmod::tweedie(1.7, 0), quote(w * years))
case("tweedie", linear(family = "tweedie", power = 1.7), answer_for_rate(fit))
case("gaussian", linear(), answer_for_rate(lm(as_rate(full), train, weights = w * years)))

# Counts: each 1,500 dollars of cost, or part of it, is taken as a claim --------------------------------

study("counts", "policies", "claims", "count", "poisson_deviance", c("age", "vehicle_age"), "region")
for (link in c("log", "identity", "sqrt")) {
  case(paste0("poisson_", link), linear(link = link), answer(fit_glm(full, do.call(poisson, list(link)))))
  fit <- fit_nb(full, link)
  case(paste0("negative_binomial_", link), linear(family = "negative_binomial", link = link), answer(fit))
}

study(
  "frequency", "policies", "claims", "count", "poisson_deviance",
  POLICY, c("region", "gender", "usage"), exposure = "years"
)
case("poisson", linear(), answer(fit_glm(with_offset(full), poisson())))
case("negative_binomial", linear(family = "negative_binomial"), answer(fit_nb(with_offset(full))))
fit <- fit_glm(with_offset(y ~ ns(age, 3) + region), poisson())
case("spline", linear(formula = "spline(age, 3) + region"), answer(fit), c("ns(" = "spline("))
fit <- fit_glm(with_offset(y ~ region + offset(log(telemetry))), poisson())
case("offset", linear(formula = "region + offset(log(telemetry))"), answer(fit))
stepwise("poisson", "forward", "aic")
stepwise("poisson", "both", "bic")
stepwise("negative_binomial", "backward", "aic")
best_subset("poisson", "aic")
fixed(c(ridge = 0.2, lasso = 0.02, elastic_net = 0.05), "poisson")
# A penalty depends on the reference level. cv.glmnet keeps one for all folds, and here the commonest region
# differs between them, so the candidate names it.
CITY_FIRST <- ". - region + relevel(region, city)"
cross_validated("lasso", "poisson", formula = CITY_FIRST)
cross_validated("ridge", "poisson", GRID, formula = CITY_FIRST)

study(
  "weighted_frequency", "policies", "claims", "count", "poisson_deviance",
  POLICY, "region", exposure = "years", weight = "w"
)
case("poisson", linear(), answer(fit_glm(with_offset(full), poisson())))
case("negative_binomial", linear(family = "negative_binomial"), answer(fit_nb(with_offset(full))))
fixed(c(elastic_net = 0.05), "poisson")

# Two classes: any claim, and any medical spending ------------------------------------------------------

study("claimed", "policies", "claimed", "binary", "log_loss", c("age", "vehicle_age"), "region")
for (link in c("logit", "probit", "cloglog", "log")) {
  case(link, linear(link = link), answer(fit_glm(full, do.call(binomial, list(link)))))
}

study(
  "spent", "people", "spent", "binary", "log_loss",
  c("xage", "female", "income", "num", "disea"), c("site", "coins")
)
stepwise("binomial", "backward", "aic")
stepwise("binomial", "forward", "bic")
best_subset("binomial", "bic")
fixed(c(ridge = 0.1, lasso = 0.01, elastic_net = 0.03), "binomial")
cross_validated("elastic_net", "binomial")

study("weighted_spent", "people", "spent", "binary", "log_loss", c("xage", "female", "income"), "coins", weight = "w")
case("logit", linear(), answer(fit_glm(full, binomial())))
fixed(c(lasso = 0.01), "binomial")

# Three classes: self-rated health ----------------------------------------------------------------------

study("health", "people", "health", "multiclass", "log_loss", c("xage", "female", "income", "educdec", "idp"), "site")
case("multinomial", linear(), answer(fit_multinom(full)))
stepwise("multinomial", "backward", "bic")
fixed(c(ridge = 0.1, lasso = 0.01, elastic_net = 0.03), "multinomial")
cross_validated("lasso", "multinomial")

study("weighted_health", "people", "health", "multiclass", "log_loss", c("xage", "educdec"), "site", weight = "w")
case("multinomial", linear(), answer(fit_multinom(full)))

# The file: a line for each study and each case ---------------------------------------------------------

json <- function(value) jsonlite::toJSON(value, auto_unbox = TRUE, digits = I(12))
lines_of <- function(entries) paste0('"', names(entries), '":', sapply(entries, json), collapse = ",\n")
packages <- c("glmnet", "leaps", "MASS", "nnet", "statmod")
versions <- as.list(c(R = as.character(getRversion()), sapply(packages, packageDescription, fields = "Version")))
layout <- '{"versions":%s,\n"studies":{\n%s\n},\n"cases":{\n%s\n}}'
writeLines(sprintf(layout, json(versions), lines_of(studies), lines_of(cases)), "tests/r/answers.json")
