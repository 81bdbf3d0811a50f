/// Files behind http:// and https:// URLs.
#pragma once

#include "datapipes/remote/backend.h"
#include "datapipes/remote/request.h"

namespace hr::remote {

const Backend& http_backend();

/// What a download that worked has got.
Piece piece_of(Response response);

}  // namespace hr::remote
