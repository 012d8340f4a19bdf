/* A rank for pmix-host --save-fences. It puts the benchmark's values and fences twice, then checks
 * that the synthetic blob equals the blob that its server sent. */
#include "perf/blob.h"
#include "tests/support/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int FENCE_COUNT = 2;
constexpr int MAX_BLOB_SIZE = 1 << 22;

static struct workload workload;
static unsigned fence_number;

/* A server lists its ranks in arrival order, so this tries every permutation of `ranks` from index
 * `fixed_count` on. */
static bool matches_any_permutation(pmix_byte_object_t actual, pmix_rank_t *ranks, uint32_t count,
                                    uint32_t fixed_count)
{
    if (fixed_count == count) {
        pmix_byte_object_t synthetic =
            create_node_blob(&workload, self.nspace, ranks, count, fence_number > 1);
        bool equal = synthetic.size == actual.size &&
                     memcmp(synthetic.bytes, actual.bytes, actual.size) == 0;
        free(synthetic.bytes);
        return equal;
    }
    bool equal = false;
    for (uint32_t rotation = fixed_count; rotation < count; rotation++) {
        equal = equal || matches_any_permutation(actual, ranks, count, fixed_count + 1);
        pmix_rank_t first = ranks[fixed_count];
        memmove(&ranks[fixed_count], &ranks[fixed_count + 1],
                (count - fixed_count - 1) * sizeof(*ranks));
        ranks[count - 1] = first;
    }
    return equal;
}

static void check_fence(const char *directory, struct layout *layout)
{
    uint32_t node = layout->node_by_rank[self.rank];
    char *path = format_string("%s/%s.%u", directory, get_hostname(node).text, fence_number);
    FILE *file = fopen(path, "re");
    if (!file)
        err(1, "opening %s", path);
    pmix_byte_object_t actual = {.bytes = allocate_zeroed(MAX_BLOB_SIZE, 1)};
    actual.size = fread(actual.bytes, 1, MAX_BLOB_SIZE, file);
    fclose(file);
    EXPECT(matches_any_permutation(actual, layout->by_node + layout->node_start[node],
                                   layout_get_local_size(layout, node), 0),
           "%s differs from the synthetic blob", path);
    printf("%s: %zu bytes are equal\n", path, actual.size);
    free(actual.bytes);
    free(path);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 4, "usage: test-blob DIRECTORY BYTES KEYS");
    workload.bytes = parse_number("BYTES", argv[2], 8, MAX_BLOB_SIZE);
    workload.keys = parse_number("KEYS", argv[3], 1, workload.bytes / 8);
    client_init();
    workload_put_and_commit(&workload, self.rank);
    for (fence_number = 1; fence_number <= FENCE_COUNT; fence_number++)
        MUST(fence_job(true));

    struct layout layout = layout_create(read_geometry_variable());
    for (fence_number = 1; fence_number <= FENCE_COUNT && layout.local_rank[self.rank] == 0;
         fence_number++)
        check_fence(argv[1], &layout);
    layout_destroy(&layout);
    client_finish();
    return 0;
}
