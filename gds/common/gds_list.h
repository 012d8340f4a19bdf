/* The parser of component lists, such as the values of PMIX_MCA_gds and PMIX_GDS_MODULE. A list is
 * comma-separated, and a leading '^' makes it an exclusion list. Case is ignored, and so are
 * whitespace and quotes around an item. `list` may be NULL. */
#pragma once

enum pshm_gds_match {
    PSHM_GDS_EMPTY,
    PSHM_GDS_INCLUDED,     /* an inclusion list with the name */
    PSHM_GDS_NOT_INCLUDED, /* an inclusion list without it */
    PSHM_GDS_EXCLUDED,     /* an exclusion list with the name */
    PSHM_GDS_NOT_EXCLUDED, /* an exclusion list without it */
};

enum pshm_gds_match pshm_match_gds_list(const char *list, const char *name);

bool pshm_gds_list_includes(const char *list, const char *name);

/* Returns `list` in the only spelling that libpmix accepts: lower case, with no whitespace or
 * quotes. The caller frees the result, which is NULL if allocation fails. */
char *pshm_normalize_gds_list(const char *list);
