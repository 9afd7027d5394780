exports.ProxyAgent = class {};
