exports.ProxyAgent = class {};
exports.restEndpointMethods = exports.legacyRestEndpointMethods = () => {};
