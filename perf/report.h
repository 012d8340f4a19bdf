/* Writes the benchmark's results as tables and as CSV. */
#pragma once

#include "perf/measure.h"

#include <stdio.h>

extern const char *const get_kind_names[];
extern const char *const topology_names[];

void print_report(const struct options *options, const struct result *results);
/* Writes the header first if `file` is empty. */
void write_csv(FILE *file, const char *label, const struct options *options,
               const struct result *results);
