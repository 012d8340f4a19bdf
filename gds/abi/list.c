#include "gds/abi/list.h"

#include "gds/abi/layout.h"

struct links {
    void *next;
    void *previous;
};

static struct links *get_links(const void *item)
{
    return &PSHM_MEMBER(item, pshm_layout.object_size, struct links);
}

static void *get_sentinel(const void *list)
{
    return (char *)list + pshm_layout.object_size;
}

static size_t *get_count_member(const void *list)
{
    return &PSHM_MEMBER(list, pshm_layout.object_size + pshm_layout.item_size, size_t);
}

/* A debug build counts the lists that have an item, and names the last. Before 7.0 an unused
 * member precedes the count. */
static void set_owner(void *item, void *list)
{
    size_t owner_offset = pshm_layout.item_size - sizeof(void *);

    if (!pshm_layout.is_debug)
        return;
    PSHM_MEMBER(item, owner_offset - (pshm_is_since(7, 0, 0) ? 8 : 4), int32_t) = list != nullptr;
    PSHM_MEMBER(item, owner_offset, void *) = list;
}

void *pshm_list_get_next(const void *list, const void *item)
{
    void *next = get_links(item ?: get_sentinel(list))->next;

    return next == get_sentinel(list) ? nullptr : next;
}

size_t pshm_list_get_count(const void *list)
{
    return *get_count_member(list);
}

void pshm_list_append(void *list, void *item)
{
    void *sentinel = get_sentinel(list);
    void *last = get_links(sentinel)->previous;

    *get_links(item) = (struct links){sentinel, last};
    get_links(last)->next = item;
    get_links(sentinel)->previous = item;
    ++*get_count_member(list);
    set_owner(item, list);
}

void pshm_list_remove(void *list, void *item)
{
    const struct links links = *get_links(item);

    get_links(links.previous)->next = links.next;
    get_links(links.next)->previous = links.previous;
    --*get_count_member(list);
    set_owner(item, nullptr);
}
