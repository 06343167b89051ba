package config

// DialectAliases are accepted, though no hint names them.
var DialectAliases = dialectAliases
