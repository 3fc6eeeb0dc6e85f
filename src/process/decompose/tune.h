#include <stdlib.h>
#define T(name, v)                                                                                 \
    ({                                                                                             \
        static double c_ = -12345;                                                                 \
        if (c_ == -12345) {                                                                        \
            const char *e_ = getenv(#name);                                                        \
            c_ = e_ ? atof(e_) : (v);                                                              \
        }                                                                                          \
        c_;                                                                                        \
    })
