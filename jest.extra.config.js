import { EXTRA, configFor } from './jest.config.js'

export default configFor(EXTRA)
