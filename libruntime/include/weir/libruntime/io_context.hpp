#pragma once

namespace boost::asio {
class io_context;
}

namespace weir {

/// An Asio context that a thread of Weir's runs, from the first call on, for the requests of `async_map`.
boost::asio::io_context& io_context();

}  // namespace weir
