# Write credibility.json: what lme4 and mgcv make of many levels, for tests/test_shapes.py to compare with.
#
# From the top of the repository:  Rscript tests/r/credibility.R
# On Debian it needs r-cran-jsonlite, r-cran-lme4 and r-cran-mgcv.

set.seed(1)
draw <- function(levels, size) {
  zone <- sample(levels, size, replace = TRUE, prob = rgamma(levels, 2))
  x <- round(rnorm(size), 2)
  signal <- 0.3 * x + rnorm(levels, sd = 0.5)[zone]
  data.frame(
    zone = paste0("z", zone), x, y = round(signal + rnorm(size), 2), claims = rpois(size, exp(signal)),
    lapsed = rbinom(size, 1, plogis(2 * signal))
  )
}

answers <- function(records) {
  zones <- data.frame(zone = sort(unique(records$zone)), x = 0)
  mixed <- lme4::lmer(y ~ x + (1 | zone), records)
  found <- list(y = list(eta = predict(mixed, zones), spread = attr(lme4::VarCorr(mixed)$zone, "stddev")))
  for (outcome in c("claims", "lapsed")) {
    fit <- mgcv::gam(
      reformulate(c("x", "s(zone, bs = 're')"), outcome), if (outcome == "claims") poisson else binomial,
      transform(records, zone = factor(zone)), method = "REML"
    )
    capture.output(spreads <- mgcv::gam.vcomp(fit))
    found[[outcome]] <- list(eta = as.vector(predict(fit, zones)), spread = spreads[1])
  }
  list(records = as.list(records), zones = zones$zone, answers = found)
}

found <- list(few = answers(draw(25, 400)), many = answers(draw(200, 1200)))
jsonlite::write_json(found, "tests/r/credibility.json", auto_unbox = TRUE, digits = 6)
