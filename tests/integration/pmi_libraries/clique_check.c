/* The process mappings of launchers that the other tests may not have. */
#include "pmi/client/clique.h"
#include "tests/integration/pmi_libraries/check.h"

/* `expected` has a bit for each rank on the node of `rank`. */
static void check_clique(const char *mapping, int rank, int size, int expected)
{
    int ranks[16];
    int count = pshm_find_clique(mapping, rank, size, ranks, countof(ranks));
    int mask = count < 0 ? -1 : 0;

    for (int i = 0; i < count; i++)
        mask |= 1 << ranks[i];
    check_int(__LINE__, mapping, mask, expected);
}

int main(void)
{
    check_clique("(vector,(0,2,2),(2,1,3))", 5, 7, 0b1110000);
    check_clique("(vector,(0,2,1))", 1, 5, 0b01010);
    check_clique("(vector,(0,1,2),1,(0,1,2))", 0, 5, 0b11011);
    check_clique("(vector,2,[(0,1,2),1]x2,0)", 3, 8, 0b01001000);
    check_clique("(vector,[0,1]x999999999)", 0, 3, 0b101);
    check_clique("(vector,(0,999999999,999999999))", 0, 2, 0b11);
    check_clique("(vector,(0,0,0))", 0, 2, -1);
    check_clique("(vector,(0,1", 0, 2, -1);
    check_clique("(vector,", 0, 2, -1);
    check_clique("", 0, 2, -1);
}
