/* The job attribute PMI_netinfo_of_task. */
#pragma once

#include "pmi/wire/message.h"

struct pshm_pmi_interfaces {
    char text[PSHM_PMI_MAX_VALUE_LENGTH];
};

/* "(HOST,(INTERFACE,IP_V4,ADDRESS),...)" for as many addresses as fit, without the loopback. */
struct pshm_pmi_interfaces pshm_pmi_describe_interfaces(void);
