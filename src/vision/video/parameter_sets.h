/* Many cameras send a codec's parameter sets only before each key frame, and may change them. */
#pragma once

#include <libavcodec/avcodec.h>

/* Puts those of a key frame that has start codes, if it has any, in place of the codec's own. */
void parameter_sets_take(AVCodecParameters *codec, const AVPacket *key);
