/* The findings that the checks of `doctor` report. */
#pragma once

/* Each reports a finding of `check`. Only a problem makes the command fail. `fix` may be NULL. */
[[gnu::format(printf, 2, 3)]] void pshm_report_ok(const char *check, const char *format, ...);
[[gnu::format(printf, 3, 4)]] void pshm_report_note(const char *check, const char *fix,
                                                    const char *format, ...);
[[gnu::format(printf, 3, 4)]] void pshm_report_problem(const char *check, const char *fix,
                                                       const char *format, ...);

unsigned pshm_get_problem_count(void);
