#include "tools/inspect/doctor/findings.h"

#include "tools/inspect/report.h"
#include "tools/inspect/support.h"

#include <stdarg.h>
#include <stdio.h>

static unsigned problem_count;

static json_object *create_finding_row(const char *status, const char *check, const char *detail)
{
    json_object *row = pshm_row_create();

    pshm_row_add_text(row, "status", status);
    pshm_row_add_text(row, "check", check);
    pshm_row_add_text(row, "detail", detail);
    return row;
}

[[gnu::format(printf, 4, 0)]] static void report_finding(const char *status, const char *check,
                                                         const char *fix, const char *format,
                                                         va_list arguments)
{
    PSHM_AUTO_FREE char *detail = nullptr;
    json_object *row;

    if (vasprintf(&detail, format, arguments) < 0)
        pshm_exit_out_of_memory();
    row = create_finding_row(status, check, detail);
    if (pshm_report_is_json())
        pshm_row_add_text(row, "fix", fix);
    pshm_report_row(row);
    if (fix && !pshm_report_is_json()) {
        PSHM_AUTO_FREE char *line = pshm_format("-> %s", fix);

        pshm_report_row(create_finding_row("", "", line));
    }
}

void pshm_report_ok(const char *check, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_finding("ok", check, nullptr, format, arguments);
    va_end(arguments);
}

void pshm_report_note(const char *check, const char *fix, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_finding("note", check, fix, format, arguments);
    va_end(arguments);
}

void pshm_report_problem(const char *check, const char *fix, const char *format, ...)
{
    va_list arguments;

    problem_count++;
    va_start(arguments, format);
    report_finding("problem", check, fix, format, arguments);
    va_end(arguments);
}

unsigned pshm_get_problem_count(void)
{
    return problem_count;
}
