/* The public declarations. They are the only symbols that the libraries export. */
#pragma once

#pragma GCC visibility push(default)
#include "pmi/client/include/pmi.h"
#include "pmi/client/include/pmi2.h"
#pragma GCC visibility pop
