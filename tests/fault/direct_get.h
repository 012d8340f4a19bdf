/* What pmix-direct-get shares with its interposer and its loader. */
#pragma once

#define EXPORT [[gnu::visibility("default")]]

/* The number of PMIx_Get() calls that the interposer has forwarded. NULL without an interposer. */
[[gnu::weak]] EXPORT unsigned get_interposed_count(void);

/* One PMIx session, from PMIx_Init() to PMIx_Finalize(). `version` selects the values it puts. */
EXPORT void run_session(unsigned version);
