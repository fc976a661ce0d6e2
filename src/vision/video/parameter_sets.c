#include "vision/video/parameter_sets.h"

#include <libavcodec/bsf.h>
#include <string.h>

void parameter_sets_take(AVCodecParameters *codec, const AVPacket *key)
{
    AVBSFContext *filter = NULL;
    AVPacket *packet = av_packet_clone(key);
    size_t size = 0;
    const uint8_t *sets = NULL;
    if (packet && av_bsf_alloc(av_bsf_get_by_name("extract_extradata"), &filter) >= 0 &&
        avcodec_parameters_copy(filter->par_in, codec) >= 0 && av_bsf_init(filter) >= 0 &&
        av_bsf_send_packet(filter, packet) >= 0 && av_bsf_receive_packet(filter, packet) >= 0)
        sets = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);
    uint8_t *copy = sets ? av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE) : NULL;
    if (copy) {
        av_free(codec->extradata);
        codec->extradata = memcpy(copy, sets, size);
        codec->extradata_size = (int)size;
    }
    av_packet_free(&packet);
    av_bsf_free(&filter);
}
