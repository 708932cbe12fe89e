"""SAS data sets, and transport files. A date is a number that its format shows as one."""

import re

from .statistical import Statistical, after_first_day

SECONDS = re.compile(
    r"DATETIME|DATEAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|[BE]8601D[NTXZ]|IS8601D[NTZ]|MDYAMPM|NLDATM|EURDFDT"
)
DAYS = re.compile(
    r"(DATE|DAY|DOWNAME|JULDAY|JULIAN|MINGUO|MONNAME|MONTH|MONYY|NENGO|QTRR?|WEEKDAT[EX]|WEEKDAY|WEEK[UVW]|WORDDAT[EX]"
    r"|YEAR|YYMON|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|[BE]8601DA|IS8601DA|NLDATE[A-Z]*|EURDF[A-Z]+)[\d.]*$"
)


class Sas(Statistical):
    reader = "read_sas7bdat"

    def moment(self, column: str, display_format: str) -> str | None:
        if SECONDS.match(display_format):
            return after_first_day(f"{column} * 1e6")
        return after_first_day(f"floor({column}) * 86400e6") if DAYS.match(display_format) else None


class SasTransport(Sas):
    reader = "read_xport"
