/* A node's memory, in bytes. Excludes programs and libraries, which all backends map alike. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct memory {
    uint64_t private_pages, page_tables, shared;
};

/* Adds the process's anonymous pages and page tables. */
void memory_add_process(struct memory *memory, pid_t pid);
/* Adds the allocated pages of each memfd that the process has open, whether or not it is mapped. */
void memory_add_memfds(struct memory *memory, pid_t pid);
/* Adds the cached pages of the files under `directory`. */
void memory_add_directory(struct memory *memory, const char *directory);
uint64_t memory_get_available(void);
