import type * as forge from 'node-forge'

export function loadForge(): typeof forge
