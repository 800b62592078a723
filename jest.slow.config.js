import { SLOW, configFor } from './jest.config.js'

export default configFor(SLOW)
