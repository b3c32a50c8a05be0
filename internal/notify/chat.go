package notify

import (
	"sort"
	"strings"
	"unicode/utf16"

	"hop/internal/platform/text"
)

// maxChatLength is the longest message that Discord's Slack endpoint takes,
// after escaping. Slack and Mattermost take more.
const maxChatLength = 2000

const zeroWidthSpace = "\u200b"

// chatEscaper disarms what chat services read even in a code block: Slack's
// angle brackets, and the names that call everyone.
var chatEscaper = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'",
	"@all", "@"+zeroWidthSpace+"all",
	"@channel", "@"+zeroWidthSpace+"channel",
	"@everyone", "@"+zeroWidthSpace+"everyone",
	"@here", "@"+zeroWidthSpace+"here",
)

// chatMessage returns the title, and the body as a code block. It shortens a
// body that is too long before escaping it, so no escape is cut in half.
func chatMessage(title, body string) string {
	if !fitsChat(title, body) {
		tooMany := sort.Search(maxChatLength, func(n int) bool { return !fitsChat(title, text.Ellipsize(body, n)) })
		body = text.Ellipsize(body, tooMany-1)
	}
	return formatChat(title, body)
}

func formatChat(title, body string) string {
	return title + "\n```\n" + chatEscaper.Replace(body) + "\n```"
}

// fitsChat counts UTF-16 units, which are never fewer than characters.
func fitsChat(title, body string) bool {
	return len(utf16.Encode([]rune(formatChat(title, body)))) <= maxChatLength
}
