/* The decoders' quota is in codecs/. */
#include "server/decode/codecs/decoder_quota.h"
