# Run in this folder. The table is that of tests/test_formats.py.
i <- 0:11
table <- data.frame(
  id = paste0("P", i),
  start = as.Date("2021-01-05") + 37 * i,
  amount = ifelse(i == 4, haven::tagged_na("r"), (i - 3) * 1234.5),
  rate = i / 10,
  region = c("Nord", "S\u00fcd, alt", "West")[i %% 3 + 1],
  seen = as.POSIXct("2020-02-28 23:30:15", tz = "UTC") + 3600 * i,
  y = i * i
)
haven::write_dta(transform(table, region = factor(region)), "haven.dta")
table$amount[5] <- haven::tagged_na("R")
haven::write_xpt(table, "haven.xpt")
suppressWarnings(haven::write_sas(table, "haven.sas7bdat"))
