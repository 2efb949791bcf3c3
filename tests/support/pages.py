"""Front pages written for the tests."""


def page(title, text, head=""):
    return (
        f"<!doctype html><html><head><meta charset=utf-8><title>{title}</title>{head}</head>"
        f"<body><h1>{title}</h1><p>{text}</p></body></html>"
    ).encode()


CASINO = page(
    "Golden Heron Casino: online slots, roulette and sports betting",
    """Join Golden Heron and claim a welcome bonus of 200 free spins on your first deposit. Play
    hundreds of online slots with progressive jackpots, or take a seat at our live dealer tables for
    blackjack, roulette, baccarat and poker. Our sportsbook has the best betting odds every day.
    Place a bet, win real money and enjoy fast payouts. Casino bonus wagering requirements apply.
    VIP players get weekly cashback and free spins. Licensed gambling, for players over 18.""",
)
RECIPES = page(
    "The Copper Ladle: easy dinner recipes and home baking",
    """Simple recipes for busy cooks. This week we roast a chicken with garlic and lemon, simmer a
    tomato soup, and bake a chocolate cake with buttercream. Browse recipes by ingredient: pasta,
    rice, beef, cheese, vegetables. Every recipe lists its ingredients, cooking time and servings.
    Find breakfast ideas, salads, sauces, desserts, cookies and bread, with kitchen tips on how to
    cook a delicious meal for the whole family. Preheat the oven and start cooking dinner.""",
)
FOOTBALL = page(
    "Marsh End Rovers Football Club: fixtures, results and league table",
    """The home of Marsh End Rovers football club. See this season's fixtures, match results and the
    league table. The first team won the cup semi-final with a late goal, and the coach praised the
    players and the goalkeeper. Training for the junior and women's teams is on Tuesday at the
    stadium. Read match reports, meet the squad, follow the championship and the summer tournament,
    and join the soccer club as a player, a referee or a coach for the new season.""",
)
# Words that no model knows, so that every gate must reject the page.
PUZZLING = page(
    "Vorqual zintheb",
    " ".join(f"{a}{b}{c}" for a in "qxz" for b in ("ulv", "yrb", "ogz") for c in "wjkqxzvh"),
)
