/// Whatever a server or a config file says, reading it neither crashes nor throws.
#include <cstdlib>

#include "base/url.h"
#include "datapipes/remote/syntax.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hr::remote;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const std::string_view element : xml_elements(text, "Contents")) {
    percent_decoded(xml_text(element, "Key"), true);
  }
  xml_text("<a>" + std::string(text) + "</a>", "a");
  ini_section("[default]\n" + std::string(text), "default");
  ContentRange::of(text);
  iso_time(text);
  bare_etag(text);
  UrlParts::of(text);
  hr::public_name(text);
  const UrlParts shown = UrlParts::of(hr::public_name("https://" + std::string(text)));
  if (percent_decoded(percent_encoded(text), true) != text || !shown.userinfo.empty() ||
      !shown.query.empty()) {
    std::abort();
  }
  return 0;
}
