# usage: Rscript peers.R FOLDER FAMILY PEER. Fits on an export; writes predictions.txt and prints the seconds.
given <- commandArgs(trailingOnly = TRUE)
suppressMessages(if (given[3] == "bam") library(mgcv) else library(glmnet))
parts <- lapply(c("train.csv", "validation.csv"), function(name) read.csv(file.path(given[1], name)))
columns <- grep("^[xc]", names(parts[[1]]), value = TRUE)
both <- as.data.frame(unclass(rbind(parts[[1]][columns], parts[[2]][columns])), stringsAsFactors = TRUE)
is_train <- seq_len(nrow(both)) <= nrow(parts[[1]])
y <- parts[[1]]$y
both_offsets <- if (is.null(parts[[1]]$e)) numeric(nrow(both)) else log(c(parts[[1]]$e, parts[[2]]$e))
offsets <- if (any(both_offsets != 0)) both_offsets

start <- proc.time()[["elapsed"]]
if (given[3] == "glmnet") {
  build <- if (any(sapply(both, is.factor)) && sum(sapply(both, is.numeric)) < 10) sparse.model.matrix else model.matrix
  x <- build(~ ., both)[, -1]
  fit <- cv.glmnet(x[is_train, ], y, family = given[2], foldid = parts[[1]]$fold, offset = offsets[is_train])
  predicted <- predict(fit, x[!is_train, ], s = "lambda.min", newoffset = offsets[!is_train], type = "response")
} else if (given[3] == "bam") {
  term_of <- function(name) {
    distinct <- length(unique(both[is_train, name]))
    if (is.numeric(both[[name]])) return(sprintf("s(%s, k = %d)", name, min(10, distinct - 1)))
    if (distinct > 10) sprintf("s(%s, bs = 're')", name) else name
  }
  terms <- reformulate(c(sapply(columns, term_of), "offset(log_e)"), "y")
  both$log_e <- both_offsets
  fit <- bam(terms, given[2], cbind(both[is_train, ], y), discrete = TRUE, drop.unused.levels = FALSE)
  predicted <- predict(fit, both[!is_train, ], type = "response")
} else {
  both$log_e <- both_offsets
  terms <- reformulate(c(columns, "offset(log_e)"), "y")
  fit <- step(glm(terms, given[2], cbind(both[is_train, ], y)), trace = 0)
  predicted <- predict(fit, both[!is_train, ], type = "response")
}
cat(proc.time()[["elapsed"]] - start)
writeLines(format(as.vector(predicted), digits = 15), file.path(given[1], "predictions.txt"))
