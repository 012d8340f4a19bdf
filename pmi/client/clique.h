/* The ranks that share a node. */
#pragma once

/* Both store up to `capacity` ranks, and return how many there are, or -1 for malformed text. */

/* The ranks on the node of `rank`, from a PMI_process_mapping such as "(vector,(0,2,4),(2,1,3))".
 * Each block is a first node, a node count and the ranks on each. The blocks repeat up to `size`.
 * MPICH also writes a node alone for one rank, and "[BLOCK,...]xCOUNT". */
int pshm_find_clique(const char *mapping, int rank, int size, int ranks[], int capacity);

/* Reads a list such as "0,1,5". */
int pshm_parse_int_list(const char *list, int numbers[], int capacity);
