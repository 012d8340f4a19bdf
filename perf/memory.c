#include "perf/memory.h"

#include "tests/support/support.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Reads a line "FIELD: N kB" from a file in /proc. */
static uint64_t read_field(const char *path, const char *field)
{
    FILE *file = fopen(path, "re");
    if (!file)
        err(1, "opening %s", path);
    char line[256];
    bool found = false;
    while (!found && fgets(line, sizeof(line), file))
        found = strncmp(line, field, strlen(field)) == 0;
    fclose(file);
    EXPECT(found, "%s has no field %s", path, field);
    return strtoull(line + strlen(field), nullptr, 10) * 1024;
}

void memory_add_process(struct memory *memory, pid_t pid)
{
    char *rollup_path = format_string("/proc/%d/smaps_rollup", pid),
         *status = format_string("/proc/%d/status", pid);
    memory->private_pages += read_field(rollup_path, "Anonymous:");
    memory->page_tables += read_field(status, "VmPTE:");
    free(rollup_path);
    free(status);
}

uint64_t memory_get_available(void)
{
    return read_field("/proc/meminfo", "MemAvailable:");
}

void memory_add_memfds(struct memory *memory, pid_t pid)
{
    glob_t links;
    char *pattern = format_string("/proc/%d/fd/*", pid);
    EXPECT(glob(pattern, 0, nullptr, &links) == 0, "%s cannot be listed", pattern);
    free(pattern);
    ino_t *inodes = allocate_zeroed(links.gl_pathc, sizeof(*inodes));
    for (size_t i = 0; i < links.gl_pathc; i++) {
        char target[sizeof("/memfd:")] = "";
        struct stat file;
        if (readlink(links.gl_pathv[i], target, sizeof(target) - 1) < 0 ||
            strcmp(target, "/memfd:") != 0 || stat(links.gl_pathv[i], &file) != 0)
            continue;
        size_t first = 0;
        for (inodes[i] = file.st_ino; inodes[first] != file.st_ino;)
            first++;
        memory->shared += first == i ? file.st_blocks * 512 : 0;
    }
    free(inodes);
    globfree(&links);
}

static uint64_t cached_bytes;

static int add_cached_pages(const char *path, const struct stat *status, int file_type)
{
    if (file_type != FTW_F || !S_ISREG(status->st_mode) || status->st_size == 0)
        return 0;
    size_t page_size = getpagesize(), page_count = (status->st_size + page_size - 1) / page_size;
    unsigned char *resident = allocate_zeroed(page_count, 1);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *mapping = mmap(nullptr, status->st_size, PROT_READ, MAP_SHARED, fd, 0);
    if (mapping == MAP_FAILED || mincore(mapping, status->st_size, resident) != 0)
        err(1, "measuring %s", path);
    for (size_t i = 0; i < page_count; i++)
        cached_bytes += (resident[i] & 1) * page_size;
    munmap(mapping, status->st_size);
    close(fd);
    free(resident);
    return 0;
}

void memory_add_directory(struct memory *memory, const char *directory)
{
    cached_bytes = 0;
    if (ftw(directory, add_cached_pages, 16) != 0)
        err(1, "measuring %s", directory);
    memory->shared += cached_bytes;
}
