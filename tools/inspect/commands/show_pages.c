#include "tools/inspect/commands/show_pages.h"

#include "tools/inspect/report.h"

#include <err.h>
#include <linux/mempolicy.h>
#include <sys/param.h>
#include <sys/syscall.h>

constexpr int MAX_NUMA_NODES = 1024;

/* Returns the node of the page at `address` with MPOL_F_NODE, otherwise its policy; -1 on
 * failure. */
static int query_mempolicy(const char *address, unsigned long flags)
{
    int result;

    return syscall(SYS_get_mempolicy, &result, nullptr, 0UL, address, MPOL_F_ADDR | flags) == 0
               ? result
               : -1;
}

static const char *get_policy_name(int policy)
{
    switch (policy & ~MPOL_MODE_FLAGS) {
    case MPOL_DEFAULT:
        return "default";
    case MPOL_PREFERRED:
        return "preferred";
    case MPOL_INTERLEAVE:
        return "interleave";
    case MPOL_LOCAL:
        return "local";
    default:
        return "other";
    }
}

void pshm_show_pages(const struct pshm_inspected_job *job)
{
    const struct pshm_region *region = &job->mapping.regions[0];
    off_t page_size = sysconf(_SC_PAGESIZE);
    struct {
        uint64_t bytes;
        int policy; /* of the node's last page */
    } nodes[MAX_NUMA_NODES] = {};

    pshm_report_table("numa");
    /* Skips holes, because get_mempolicy() would allocate their pages. */
    for (off_t offset = 0;
         (offset = lseek(job->fd, offset, SEEK_DATA)) >= 0 && offset < (off_t)region->end;) {
        off_t hole = lseek(job->fd, offset, SEEK_HOLE);

        do {
            int node = query_mempolicy(region->base + offset, MPOL_F_NODE);

            if (node < 0 || node >= MAX_NUMA_NODES) {
                warn("get_mempolicy() cannot report the NUMA node of a page");
                return;
            }
            nodes[node].bytes += (uint64_t)page_size;
            nodes[node].policy = query_mempolicy(region->base + offset, 0);
            offset += page_size;
        } while (offset < MIN(hole, (off_t)region->end));
    }
    for (unsigned node = 0; node < MAX_NUMA_NODES; node++) {
        if (nodes[node].bytes == 0)
            continue;
        json_object *row = pshm_row_create();
        pshm_row_add_number(row, "numa_node", node);
        pshm_row_add_number(row, "bytes", nodes[node].bytes);
        pshm_row_add_text(row, "policy", get_policy_name(nodes[node].policy));
        pshm_report_row(row);
    }
}
