#include "pmi/server/interfaces.h"

#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct pshm_pmi_interfaces pshm_pmi_describe_interfaces(void)
{
    struct pshm_pmi_interfaces result = {"("};
    struct ifaddrs *list = nullptr;

    (void)gethostname(result.text + 1, HOST_NAME_MAX);
    (void)getifaddrs(&list);

    size_t length = strlen(result.text);
    for (const struct ifaddrs *entry = list; entry; entry = entry->ifa_next) {
        int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;
        socklen_t size =
            family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
        size_t capacity = sizeof(result.text) - length - strlen(")");
        char address[INET6_ADDRSTRLEN + IF_NAMESIZE];

        if ((family != AF_INET && family != AF_INET6) || entry->ifa_flags & IFF_LOOPBACK ||
            getnameinfo(entry->ifa_addr, size, address, sizeof(address), nullptr, 0,
                        NI_NUMERICHOST) != 0)
            continue;

        int added = snprintf(result.text + length, capacity, ",(%s,%s,%s)", entry->ifa_name,
                             family == AF_INET ? "IP_V4" : "IP_V6", address);
        if (added > 0 && (size_t)added < capacity)
            length += (size_t)added;
    }
    (void)stpcpy(result.text + length, ")");
    if (list)
        freeifaddrs(list);
    return result;
}
