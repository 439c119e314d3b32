-- One board's turn at the server, which runs it as a whole. Nothing here is the only copy of anything.
--
--   charter   hash    K, the topic's stamp, and the compiled ontology's hash
--   piles     hash    the pile that last held each shard
--   cards     hash    how each board is doing
--   lease:I   string  who holds shard I now; it expires
--   mail:I    stream  parcels and receipts for shard I
--   idle      set     boards with nothing to do, nothing to send and no mail
--   told      set     idle boards that know that the fleet has run dry
--   retired   set     boards whose run has reached a limit

---@type string[], { call: fun(command: string, ...: string|number): any }
local ARGV, redis = ARGV, redis
local me, count_text, pile, session, step, ending, sources, lessons, compiled, card, trim_to = unpack(ARGV, 1, 11)
local is_heir, was_dry, has_rejoined = ARGV[12] == '1', ARGV[13] == '1', ARGV[14] == '1'
local lease_ms, max_mail = ARGV[15], ARGV[16]
local FIRST_MESSAGE = 17
local count = assert(tonumber(count_text))

---@param command string
---@param key string
---@param ... string|number
---@return any
local function call(command, key, ...)
    return redis.call(command, 'haypile:' .. key, ...)
end

---@param boards number
---@return integer[]
local function live_others(boards)
    local live = {}
    for board = 1, boards do
        local lease = call('GET', 'lease:' .. board)
        if lease and lease:match('^%d+') ~= pile then live[#live + 1] = board end
    end
    return live
end

---@param set string
---@return boolean
local function has_all_live(set)
    local is_member = {}
    for _, board in ipairs(call('SMEMBERS', set)) do is_member[tonumber(board)] = true end
    for board = 1, count do
        if not is_member[board] and call('EXISTS', 'lease:' .. board) == 1 then return false end
    end
    return true
end

---@param boards number
---@return boolean
local function has_ended(boards)
    return call('SCARD', 'idle') + call('SCARD', 'retired') >= boards
end

---@return boolean
local function is_known()
    for _, known in ipairs(call('HVALS', 'piles')) do
        if known == pile then return true end
    end
    return false
end

-- A fleet that nobody is at work on gives way to its heirs, to its own boards' new terms, and,
-- once it has ended, to anyone. Gives a refusal, if any.
---@return [string, number]?
local function agree()
    local boards, topic = unpack(call('HMGET', 'charter', 'count', 'sources'))
    boards = tonumber(boards)
    if boards then
        local is_same, is_stranger = boards == count and topic == sources, not is_known()
        local is_due = is_stranger and has_ended(boards) or not is_same and (is_heir or not is_stranger)
        if is_due and #live_others(boards) == 0 then
            for _, key in ipairs({ 'charter', 'piles', 'cards', 'idle', 'told', 'retired' }) do call('DEL', key) end
            for board = 1, boards do
                call('DEL', 'mail:' .. board)
                call('DEL', 'lease:' .. board)
            end
        elseif not is_same then
            return { boards == count and 'sources' or 'count', boards }
        end
    end
    call('HSET', 'charter', 'count', count, 'sources', sources)
end

local is_joining = step == 'start' or step == 'rejoin'
local refusal = is_joining and agree()
if refusal then return refusal end

local claim, lease = pile .. ':' .. session, call('GET', 'lease:' .. me)
if not lease and not is_joining then return { 'lapsed', 0 } end
-- A pile that was killed gets its shard back at once. If it is a clone, the first one is turned out.
if lease and lease ~= claim and not (step == 'start' and lease:match('^%d+') == pile) then
    return { 'taken', call('PTTL', 'lease:' .. me) }
end
if compiled ~= '' then
    call('HSETNX', 'charter', 'compiled:' .. lessons, compiled)
    if call('HGET', 'charter', 'compiled:' .. lessons) ~= compiled then return { 'compiled', 0 } end
end
if ending == '' then call('SET', 'lease:' .. me, claim, 'PX', lease_ms) else call('DEL', 'lease:' .. me) end
if card ~= '' then call('HSET', 'cards', me, card) end

if is_joining then
    local is_dry = call('SCARD', 'idle') >= count and call('HGET', 'piles', me) == pile
    call('HSET', 'piles', me, pile)
    call('SREM', 'idle', me)
    call('SREM', 'told', me)
    call('SREM', 'retired', me)
    return { is_dry and 'dry' or 'on', 0 }
end

if trim_to ~= '' then call('XTRIM', 'mail:' .. me, 'MINID', trim_to) end
for at = FIRST_MESSAGE, #ARGV, 2 do
    call('XADD', 'mail:' .. ARGV[at], 'MAXLEN', '~', max_mail, '*', 'v1', ARGV[at + 1])
    call('SREM', 'idle', ARGV[at])
end

local has_joined_the_rest = false
if ending == 'retire' then
    has_joined_the_rest = call('SREM', 'idle', me) == 0
    call('SADD', 'retired', me)
elseif step ~= 'idle' then
    call('SREM', 'idle', me)
elseif call('XLEN', 'mail:' .. me) == 0 then
    has_joined_the_rest = call('SADD', 'idle', me) == 1
end
local is_idle = step == 'idle' and call('SISMEMBER', 'idle', me) == 1
local is_last_told = false
if is_idle and was_dry then
    is_last_told = call('SADD', 'told', me) == 1 and has_all_live('told')
elseif has_joined_the_rest then
    call('SREM', 'told', me)
end
if (has_joined_the_rest or is_last_told) and has_ended(count) then
    -- An empty entry ends a board's wait for mail, and leaves it idle.
    for _, board in ipairs(live_others(count)) do call('XADD', 'mail:' .. board, '*', 'v1', '') end
end

if not is_idle then return { 'on', 0 } end
-- No board leaves before all know, or a restart here would leave the rest to wait for it.
if call('SCARD', 'idle') >= count then return { was_dry and has_all_live('told') and 'over' or 'dry', 0 } end
if has_ended(count) and not was_dry then return { 'retired', 0 } end
-- The server may have forgotten those that have left.
return { (was_dry or has_rejoined) and has_all_live('idle') and 'quiet' or 'on', 0 }
